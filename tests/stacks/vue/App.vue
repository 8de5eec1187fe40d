<script setup>
import { ref } from "vue";

const [cups, stock] = [ref(2), ref(40)];

function addCup() {
  cups.value += 1;
}
</script>

<template>
  <h1>Basket</h1>
  <p>{{ cups }} cups</p>
  <button v-if="cups < stock" @click="addCup">One more</button>
  <p v-else>Sold out</p>
</template>
