// Fetches a scene. scene.py describes its fields and its bytes.

const ARRAYS = { float32: Float32Array, uint8: Uint8Array, uint32: Uint32Array };
const LENGTH_BYTES = 4;

function decode(buffer) {
  const textLength = new DataView(buffer).getUint32(0, true);
  const text = new TextDecoder().decode(new Uint8Array(buffer, LENGTH_BYTES, textLength));
  const arrayAt = ({ dtype, start, length }) => new ARRAYS[dtype](buffer, LENGTH_BYTES + textLength + start, length);
  return JSON.parse(text, (_, value) => (value?.dtype ? arrayAt(value) : value));
}

export function emptyScene(reason) {
  return { name: "", notes: [], panels: [], reason };
}

export async function fetchScene(number) {
  try {
    const response = await fetch(`scenes/${number}`);
    return decode(await response.arrayBuffer());
  } catch {
    return emptyScene("The viewer did not answer. See the terminal in which it was started.");
  }
}
