<script setup lang="ts">
import { computed, ref } from "vue";
import Box from "./Box.vue";
import Bare from "./Bare.vue";
import Unused from "./Unused.vue";
import { double } from "./util";
const props = defineProps<{ title?: string }>();
const count = ref(0);
const twice = computed(() => double(count.value));
const rows = ref(["é", "two"]);
function named() {
  rows.value.push("three");
}
function never() {
  rows.value = [];
}
</script>

<template>
  <h1 class="head">Vue {{ twice }}</h1>
  <button @click="count++">Add</button>
  <button @click="named">Named</button>
  <button @click="count--">never</button>
  <button @click="() => never()">never 2</button>
  <p v-if="count > 5">never {{ count }}</p>
  <p v-else-if="count === 1">Just one</p>
  <p v-else>{{ count }}</p>
  <Unused v-if="count > 9" title="never" />
  <i v-for="row in rows" :key="row">{{ row }}</i>
  <b :class="count > 7
    ? 'never'
    : 'low'">x</b>
  <Box :open="false">
    <p>never {{ twice }}</p>
  </Box>
  <Box :open="true">
    <Bare />
  </Box>
  <Bare v-if="count" />
</template>

<style scoped>
.head { color: red }
.never { color: red }
</style>
