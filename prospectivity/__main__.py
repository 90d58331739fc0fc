"""`python -m prospectivity` is the `prospectivity` command."""

from .cli import main

main()
