import { svelte } from "@sveltejs/vite-plugin-svelte";
import vue from "@vitejs/plugin-vue";
import { api } from "./api.js";

const serve = (server) => void server.middlewares.use("/api", api);

export default {
  cacheDir: ".vite",
  optimizeDeps: { include: ["react/jsx-dev-runtime", "react-dom/client", "vue"] },
  plugins: [vue(), svelte(), { name: "api", configureServer: serve, configurePreviewServer: serve }],
};
