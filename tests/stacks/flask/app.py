from flask import Flask, render_template

PRICES = {"Teapot": 24, "Cup": 6}

app = Flask(__name__)


@app.route("/", methods=["GET", "POST"])
def basket():
    return render_template("basket.html", total=sum(PRICES.values()))
