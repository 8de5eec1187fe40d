import { useState } from "react";

const POTS = ["Bowl", "Jug", "Vase"];

export default function Shelf() {
  const [picked, setPicked] = useState("nothing");
  return (
    <>
      <h1>On the shelf</h1>
      {POTS.map((pot) => (
        <button key={pot} onClick={() => setPicked(pot)}>
          Pick {pot}
        </button>
      ))}
      <p>Picked: {picked}</p>
    </>
  );
}
