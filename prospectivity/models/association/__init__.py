"""Association rules between evidence and ore, mined with Apriori."""
