import { createRoot } from "react-dom/client";
import { mount } from "svelte";
import { createApp } from "vue";
import SvelteApp from "./App.svelte";
import VueApp from "./App.vue";
import { List } from "./List";

createApp(VueApp).mount("#vue");
mount(SvelteApp, { target: document.querySelector("#svelte")! });
createRoot(document.querySelector("#react")!).render(<List />);
