function work() {
  postMessage("worked");
}
work();
