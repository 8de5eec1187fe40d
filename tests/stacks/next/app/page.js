const cups = 2;

async function keepNote(form) {
  "use server";
  globalThis.note = form.get("note");
}

export default function Basket() {
  return (
    <form action={keepNote}>
      <h1>Basket</h1>
      <p>Total {cups * 6}</p>
      <input name="note" aria-label="Note" />
      <button>Save</button>
    </form>
  );
}
