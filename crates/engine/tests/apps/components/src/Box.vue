<template>
  <div v-if="open"><slot /></div>
  <em v-if="label">never {{ label }}</em>
</template>
<script>
export default {
  props: ["open", "label"],
  methods: { never() { this.$emit("x"); } },
};
</script>
