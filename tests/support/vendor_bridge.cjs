// Runs the vendor's npm clients. The first line of input makes a client, and each later one is a call.
const readline = require("node:readline");

const CLIENTS = {
  "@tablestore/agent-storage"({ auth, endpoint, instance, accessKeyId, accessKeySecret, apiKey }) {
    const { AgentStorageClient } = require("@tablestore/agent-storage");
    const v2 = { accessKeyId, accessKeySecret };
    const credentials = { key: { apiKey }, v2, v4: { ...v2, region: "eu-west-1" } }[auth];
    return new AgentStorageClient({ endpoint, instanceName: instance, ...credentials });
  },
  tablestore({ endpoint, instance, accessKeyId, accessKeySecret }) {
    const { Client } = require("tablestore");
    return new Client({ endpoint, instancename: instance, accessKeyId, secretAccessKey: accessKeySecret });
  },
};

async function answer(client, { operation, request }) {
  try {
    return { status: 200, body: await client[operation[0].toLowerCase() + operation.slice(1)](request) };
  } catch (error) {
    if (!error.requestId) throw error;
    // The older client's errors have a code and no status.
    return { status: error.statusCode ?? null, body: { code: error.code, message: error.message } };
  }
}

async function main() {
  let client;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    if (client) console.log(JSON.stringify(await answer(client, message)));
    else client = CLIENTS[message.package](message);
  }
}

main();
