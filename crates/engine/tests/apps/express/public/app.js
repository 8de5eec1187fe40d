function go(step) {
  if (step === 1) document.body.append("went");
  else document.body.append("never");
}
