<script lang="ts">
  import Box from "./Box.svelte";
  let { title = "Svelte" }: { title?: string } = $props();
  let count = $state(0);
  let twice = $derived(count * 2);
  let rows = $state(["é one", "two"]);
  function named() {
    rows.push("three");
  }
  function never() {
    rows = [];
  }
</script>

<h2 class="head">{title} {twice}</h2>
<button onclick={() => count++}>Add</button>
<button onclick={named}>Named</button>
<button onclick={() => never()}>never</button>
{#if count > 5}
  <p>never {count}</p>
{:else if count === 1}
  <p>Only one here</p>
{:else}
  <p>{count}</p>
{/if}
{#each rows as row (row)}
  <i>{row}</i>
{/each}
<b class={count > 7
  ? "never"
  : "low"}>x</b>
<Box open={false}>
  <p>never {twice}</p>
</Box>

<style>
  .head { color: red }
  p:hover { color: blue }
</style>
