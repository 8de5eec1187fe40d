// Tells a page that it is offline. The browser's own offline mode would not even load the page.
() => {
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => false });
  addEventListener("load", () => dispatchEvent(new Event("offline")));
};
