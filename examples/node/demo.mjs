// node examples/node/demo.mjs "Oh good, it deleted my settings again."
import { Sarcasm } from "./sarcasm.mjs";

const text = process.argv[2] ?? "Oh good, it deleted my settings again.";
const sarcasm = new Sarcasm();
const { label, score, evidence } = await sarcasm.call("explain", { text });
console.log(label, score.toFixed(2));
for (const { kind, start, end } of evidence) console.log(`  ${kind}: ${text.slice(start, end)}`);
await sarcasm.close();
