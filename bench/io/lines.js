// As lines.cpp, with readline. Usage: node lines.js await|events [PATH]
'use strict';
const { once } = require('node:events');
const fs = require('node:fs');
const readline = require('node:readline');
const [style, path] = process.argv.slice(2);

(async () => {
  const began = performance.now();
  const lines = readline.createInterface({ input: path ? fs.createReadStream(path) : process.stdin, crlfDelay: Infinity });
  let bytes = 0;
  if (style === 'await') {
    for await (const line of lines) bytes += line.length;
  } else {
    lines.on('line', (line) => (bytes += line.length));
    await once(lines, 'close');
  }
  console.log(`${(performance.now() - began) / 1000} ${bytes}`);
})();
