// A bare BullMQ worker that spawns a program for each job: work-peer.js CONCURRENCY PROGRAM [ARGUMENT]...
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { Worker } from "bullmq";

const [concurrency, program, ...args] = process.argv.slice(2);
const { hostname: host, port } = new URL(String(process.env.VALKEY_URL));
const connection = { host, port: Number(port) };

new Worker("pi-jobs", async (job) => {
  const child = spawn(program, args, { stdio: ["pipe", "inherit", "inherit"] });
  child.stdin.on("error", () => {}).end(`${JSON.stringify({ id: job.id, ...job.data })}\n`);
  const [code] = await once(child, "exit");
  if (code !== 0) throw new Error(`${program} exited with ${code}`);
}, { connection, concurrency: Number(concurrency) });
