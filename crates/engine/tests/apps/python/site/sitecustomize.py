import os

os.environ["CURRENCY"] = "$"
