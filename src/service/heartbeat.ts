export * from "../health/heartbeat.ts";
