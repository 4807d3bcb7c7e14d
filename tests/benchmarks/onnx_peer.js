// Prints the prediction of an exported file for raw float32 samples, for the `exported` benchmark.
//
//     node onnx_peer.js MODEL.onnx SAMPLES.f32

const { readFileSync } = require("node:fs");
const { InferenceSession, Tensor } = require("onnxruntime-node");

async function main(model, sound) {
  const samples = new Float32Array(Uint8Array.from(readFileSync(sound)).buffer);
  const session = await InferenceSession.create(model);
  const { prediction } = await session.run({ waveform: new Tensor("float32", samples) });
  console.log(JSON.stringify(Array.from(prediction.data, String)));
}

main(...process.argv.slice(2));
