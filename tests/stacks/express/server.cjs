const express = require("express");

const items = ["Teapot", "Saucer"];

express()
  .get("/", (request, response) => {
    const sought = request.query.q;
    response.render("basket.ejs", { items: sought ? items.filter((item) => item.includes(sought)) : items });
  })
  .listen(process.env.PORT, "127.0.0.1");
