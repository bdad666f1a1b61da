// Prints the Vercel AI SDK's spans for record.py. Copy it to a folder, set RECORD_MJS to the copy,
// and run there:
//   npm install ai@6 @ai-sdk/openai@3 zod @opentelemetry/sdk-trace-base @opentelemetry/otlp-transformer
import { createOpenAI } from "@ai-sdk/openai";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import * as sdk from "@opentelemetry/sdk-trace-base";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";

const [system, users, definitions] = JSON.parse(process.argv[3]);
const model = createOpenAI({ baseURL: process.argv[2] }).chat("m");
const memory = new sdk.InMemorySpanExporter();
const provider = new sdk.BasicTracerProvider({
  spanProcessors: [new sdk.SimpleSpanProcessor(memory)],
});
const execute = async ({ origin }) => (origin ? `09:00 from ${origin}` : "refunded");
const tools = Object.fromEntries(
  definitions.map(({ name, description, parameters }) => [
    name,
    tool({ description, inputSchema: jsonSchema(parameters), execute }),
  ]),
);
const experimental_telemetry = { isEnabled: true, tracer: provider.getTracer("ai") };

for (const questions of users) {
  const messages = [];
  for (const content of questions) {
    messages.push({ role: "user", content });
    const settings = { model, system, messages, tools, experimental_telemetry };
    const result = await generateText({ ...settings, stopWhen: stepCountIs(5) });
    messages.push(...result.response.messages);
  }
}
await provider.forceFlush();
const batch = JsonTraceSerializer.serializeRequest(memory.getFinishedSpans());
console.log(new TextDecoder().decode(batch));
