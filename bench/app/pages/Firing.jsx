import { useState } from "react";

export default function Firing() {
  const [pots, setPots] = useState(0);
  return (
    <>
      <h1>The next firing</h1>
      <button onClick={() => setPots(pots + 1)}>Load a pot</button>
      <p>In the kiln: {pots}</p>
    </>
  );
}
