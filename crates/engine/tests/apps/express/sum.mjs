export function sum(...terms) {
  let total = 0
  rows: for (const term of terms)
    if (term > 5) total -= term // never
    else { total += term; continue rows }
  try {
    total.missing.fail()
    total = "never"
  } catch {
    return total > 5
      ? "never"
      : total
  }
}
