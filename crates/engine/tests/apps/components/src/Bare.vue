<template>
  <hr />
</template>
