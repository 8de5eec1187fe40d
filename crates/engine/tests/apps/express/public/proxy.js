self.onactivate = () => self.clients.claim();
self.onfetch = (event) => event.respondWith(fetch(event.request));
