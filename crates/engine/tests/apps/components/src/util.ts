export enum Size { Small, Large }
export function double(n: number): number {
  if (n > 100) {
    return never(n);
  }
  return n * 2;
}
function never(n: number) { return n - 1; }
