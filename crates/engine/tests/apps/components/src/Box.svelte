<script>
  let { open, children } = $props();
</script>
{#if open}
<div>never {@render children()}</div>
{/if}
