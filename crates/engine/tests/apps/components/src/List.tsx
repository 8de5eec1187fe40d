import { useState } from "react";
import styles from "./list.module.css";

export function List() {
  const [rows, setRows] = useState<string[]>([]);
  async function add() {
    const name = await (await fetch("/api")).text();
    if (!name) return setRows(["never"]);
    setRows((earlier) => [...earlier, name]);
  }
  return (
    <p className={styles.list}>
      <button onClick={add}>Add</button>
      <button onClick={() => setRows([])}>never</button>
      {rows.length > 9 && <b>never</b>}
      {rows.map((row, at) => (
        <i key={at}>{row}</i>
      ))}
    </p>
  );
}
