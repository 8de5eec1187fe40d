<template><h1 title="never">Add</h1></template>
<style scoped>h1 { color: blue } /* never */</style>
