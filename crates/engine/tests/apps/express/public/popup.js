function greet() {
  opener.document.body.append("opened");
}
greet();
