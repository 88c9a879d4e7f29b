"""Prints a deployed environment's settings for `sam local --env-vars`, which cannot resolve other stacks' names."""

import json
import sys

from dreamstore.core.errors import DreamstoreError
from dreamstore.runtime.deployments import as_variables, published_settings

if __name__ == "__main__":
    try:
        print(json.dumps({"Parameters": as_variables(published_settings(sys.argv[1]))}))
    except DreamstoreError as error:
        sys.exit(f"Error: {error}")
