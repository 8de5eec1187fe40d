function job(limit = Number("never")) {
  return limit;
}
job(1);
