import { createElement } from "react";
import { createRoot } from "react-dom/client";

const page = location.pathname === "/firing" ? import("./pages/Firing.jsx") : import("./pages/Shelf.jsx");
createRoot(document.querySelector("main")).render(createElement((await page).default));
