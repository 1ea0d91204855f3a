// As spawn.cpp. Usage: node spawn.js COUNT
'use strict';
const execFile = require('node:util').promisify(require('node:child_process').execFile);

(async () => {
  const began = performance.now();
  for (let left = Number(process.argv[2]); left > 0; left--) await execFile('true');
  console.log(String((performance.now() - began) / 1000));
})();
