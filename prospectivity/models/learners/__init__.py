"""The classical learners of the Meiling, Axi and Tudui studies."""
