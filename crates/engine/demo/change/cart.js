const lines = [
  { name: "Teapot", price: 24.5, quantity: 1 },
  { name: "Cup", price: 6, quantity: 4 },
];

function total() {
  return lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
}

for (const line of lines) {
  const item = document.createElement("li");
  item.textContent = `${line.quantity} × ${line.name}`;
  document.querySelector("ul").append(item);
}
document.querySelector("p").textContent = `Total $${total().toFixed(2)}`;
