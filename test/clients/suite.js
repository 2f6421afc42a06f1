// The Node.js part of the client suite. main.go says what it does and prints.
const { readFileSync, writeSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, QueueEvents, Worker } = require("bullmq");
const { Cluster, Redis } = require("ioredis");
const { createCluster } = require("redis");

const writePause = 25;
const retryPause = 100;
const tags = process.env.TAGS.split(" ");
const [host, port] = [process.env.HOST, Number(process.env.PORT)];
const [username, password] = [process.env.USERNAME || undefined, process.env.PASSWORD || undefined];
const ca = process.env.CA_FILE && readFileSync(process.env.CA_FILE);
const input = createInterface({ input: process.stdin }).on("close", () => process.exit(0)).setMaxListeners(0);

const [forCrashes, forPods] = [process.env.ADVICE !== "", process.env.ADVICE === "pod"];

function connectIoredis() {
  const settings = forPods ? { slotsRefreshInterval: 2000 } : {};
  if (!ca) {
    const client = new Cluster([{ host, port }], { redisOptions: { username, password }, ...settings });
    return client;
  }
  const client = new Cluster([{ host, port }], {
    redisOptions: { username, password, tls: { ca } },
    dnsLookup: (name, found) => found(null, name),
    ...settings,
  });
  return client;
}

function connectNodeRedis() {
  const settings = forCrashes ? { topologyRefreshOnReconnectionAttemptStrategy: 500 } : {};
  const rootNodes = [{ socket: { host, port } }];
  if (!ca) {
    const client = createCluster({ rootNodes, defaults: { username, password }, ...settings });
    return client;
  }
  const client = createCluster({ rootNodes, defaults: { username, password, socket: { tls: true, ca } }, ...settings });
  return client;
}

class Mode {
  constructor(library, name) {
    Object.assign(this, { library, name });
  }

  say(event, detail = "") {
    writeSync(1, `${this.library}\t${this.name}\t${event}\t${detail.replace(/\s+/g, " ")}\n`);
  }

  // Node.js ends the process at an error event that nobody listens to.
  heed(emitter) {
    return emitter.on("error", (error) => this.say("error", `event: ${error}`));
  }

  async insist(attempt) {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        this.say("error", String(error));
        await sleep(retryPause);
      }
    }
  }

  key(tag) {
    return `${tag}${this.library}:${this.name}:${process.hrtime.bigint()}`;
  }

  async writeRound(write, pause) {
    for (const tag of tags) {
      const key = this.key(tag);
      await this.insist(() => write(key));
      this.say("wrote", key);
      await sleep(pause);
    }
    this.say("ok");
  }
}

const modes = (library) => ["busy", "idle", "subscribed", "blocked"].map((name) => new Mode(library, name));

async function forever(work) {
  for (;;) await work();
}

function whenWoken(ready, work) {
  input.on("line", () => ready.then(work));
}

function exercise(library, { connect, subscribe, push, pop }) {
  const [busy, idle, subscribed, blocked] = modes(library);
  const list = tags[0] + library;
  const open = (mode) => mode.insist(() => connect(mode));
  open(busy).then((client) => forever(() => busy.writeRound((key) => client.set(key, key), writePause)));
  whenWoken(open(idle), (client) => idle.writeRound((key) => client.set(key, key), 0));
  open(subscribed).then((client) => subscribed.insist(() => subscribe(client, library, () => subscribed.say("ok"))));
  open(subscribed).then((client) => forever(() => subscribed.insist(() => client.publish(library, "news")).then(() => sleep(retryPause))));
  open(blocked).then((client) => forever(() => blocked.insist(() => pop(client, list)).then(() => blocked.say("ok"))));
  whenWoken(open(blocked), (client) => blocked.insist(() => push(client, list)));
}

const ioredis = {
  connect: (mode) => mode.heed(connectIoredis()),
  subscribe: (client, channel, heard) => client.on("message", heard).subscribe(channel),
  push: (client, list) => client.rpush(list, "job"),
  pop: (client, list) => client.blpop(list, 0),
};

const nodeRedis = {
  connect: (mode) => mode.heed(connectNodeRedis()).connect(),
  subscribe: (client, channel, heard) => client.subscribe(channel, heard),
  push: (client, list) => client.rPush(list, "job"),
  pop: (client, list) => client.blPop(list, 0),
};

// A job counts as written once it is accepted, and its worker then writes the key.
function exerciseBullMQ() {
  const [busy, idle, subscribed, blocked] = modes("bullmq");
  const url = process.env.URI;
  const options = (mode) => ({ connection: url ? { url } : mode.heed(connectIoredis()) });
  const open = (mode, name) => Promise.resolve(mode.heed(new Queue(name, options(mode))));
  const results = busy.heed(url ? new Redis(url) : connectIoredis());
  const [name, rare] = url ? ["jobs", "rare"] : ["{jobs}", "{rare}"];
  busy.heed(new Worker(name, (job) => busy.insist(() => results.set(job.data, job.data)), options(busy)));
  open(busy, name).then((queue) => forever(() => busy.writeRound((key) => queue.add("write", key), 2 * writePause)));
  whenWoken(open(idle, name), (queue) => idle.writeRound((key) => queue.add("write", key), 0));
  subscribed.heed(new QueueEvents(name, options(subscribed))).on("completed", () => subscribed.say("ok"));
  blocked.heed(new Worker(rare, async () => blocked.say("ok"), options(blocked)));
  whenWoken(open(blocked, rare), (queue) => blocked.insist(() => queue.add("wake", {})));
}

const library = process.argv[2];
if (library === "bullmq") exerciseBullMQ();
else exercise(library, { ioredis, "node-redis": nodeRedis }[library]);
