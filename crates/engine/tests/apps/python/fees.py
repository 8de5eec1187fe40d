import os


class Loan:
    """A book that is out."""

    def fee(self, days: int) -> str:
        try:
            cents = days * 25
        except TypeError:
            return "never"
        label = "é" if cents else "never"
        return f"{label}{os.environ['CURRENCY']}{cents} {Loan.__doc__}"

    def never(self) -> int:
        return 1
