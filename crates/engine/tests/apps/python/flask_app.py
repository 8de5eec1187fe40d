import os

from flask import Flask, render_template

from fees import Loan

app = Flask(__name__)


@app.get("/")
def home() -> str:
    return render_template("home.html", rows=[Loan().fee(3)])


if __name__ == "__main__":
    app.run(port=int(os.environ["PORT"]), debug=True)
