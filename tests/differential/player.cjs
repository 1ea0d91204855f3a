// Plays programs on Node, as rondo_player.cpp does on Rondo. It reads a JSON array of them from standard input, and
// prints one trace to a line.
'use strict';
const {AsyncLocalStorage} = require('node:async_hooks');
const fs = require('node:fs');
const timers = require('node:timers/promises');

const contexts = [new AsyncLocalStorage(), new AsyncLocalStorage()];
const errorOf = (step) => new Error(`e${step.id}`);
const listOf = (values) => values.map((value) => `${textOf(value)},`).join('');
const countingBack = (made, distance) => made[made.length - 1 - (distance % made.length)];

function textOf(seen) {
  if (seen instanceof AggregateError) return `(${listOf(seen.errors)})`;
  if (seen instanceof TypeError && seen.message.includes('cycle')) return 'cycle';
  if (seen instanceof Error) return seen.message;
  if (Array.isArray(seen)) return `[${listOf(seen)}]`;
  if (seen?.status) return textOf(seen.value ?? seen.reason);
  return `${seen ?? ''}`;
}

// After this, a timer that has just been set is due in the next pass, however loaded the machine is.
function letTimerRipen() {
  // With an idle timer behind it, its ticks run before Node hands the next deadline to libuv. Otherwise they could
  // move libuv's clock past that deadline, and some versions would then run two timer passes in a row.
  setTimeout(() => {}, 1);
  // Node counts whole milliseconds, on a clock that may lag by one.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2.5);
}

class Player {
  trace = '';
  promises = [];
  resolvers = [];
  immediates = [];
  timers = [];
  timeouts = [];
  refreshesLeft = 3;

  log(word) { this.trace += `${word} `; }
  logStep(step, seen) { this.log(`${step.id}:${textOf(seen)}@${listOf(contexts.map((one) => one.getStore()))}`); }
  promise(distance) { return countingBack(this.promises, distance); }
  keep(made) { this.promises.push(made); }

  begin(program) {
    this.keep(Promise.resolve(0));
    for (const step of program.steps) this.play(step);
    this.log('end');
  }

  enter(step, seen) {
    this.logStep(step, seen);
    for (const inner of step.body) this.play(inner);
  }

  async enterAsync(step, seen) {
    this.logStep(step, seen);
    for (const inner of step.body) {
      if (inner.op !== 'await' && inner.op !== 'await_settled') {
        this.play(inner);
        continue;
      }
      try {
        this.logStep(inner, await this.promise(inner.target));
      } catch (error) {
        if (inner.op === 'await') throw error;
        this.logStep(inner, error);
      }
    }
    return this.finish(step);
  }

  finish(step) {
    if (step.ending === 'throws') throw errorOf(step);
    return step.ending === 'promise' ? this.promise(step.other) : step.id;
  }

  observe(step, made) {
    this.keep(made.then((seen) => {
      this.logStep(step, seen);
      return step.id;
    }));
  }

  playTimer(step) {
    if (step.op === 'timeout') {
      this.timers.push(setTimeout(() => this.enter(step), step.other % 2));
      this.timeouts.push(this.timers.at(-1));
    } else if (step.op === 'interval') {
      let calls = 0;
      const own = setInterval(() => {
        if (++calls === 2) clearInterval(own);
        this.enter(step);
        process.nextTick(letTimerRipen);
      }, 1);
      this.timers.push(own);
    } else if (step.op === 'sleep') {
      this.observe(step, timers.setTimeout(1));
    } else if (this.refreshesLeft-- > 0) {
      countingBack(this.timeouts, step.target)?.refresh();
    }
    letTimerRipen();
  }

  play(step) {
    const callback = () => this.enter(step);
    const handler = (seen) => {
      this.enter(step, seen);
      return this.finish(step);
    };
    const source = this.promise(step.target);
    const resolver = countingBack(this.resolvers, step.target);
    const inputs = Array.from({length: step.other}, (_, index) => this.promise(step.target + index));
    switch (step.op) {
      case 'tick': return process.nextTick(callback);
      case 'microtask': return queueMicrotask(callback);
      case 'immediate': return this.immediates.push(setImmediate(callback));
      case 'cancel_immediate': return clearImmediate(countingBack(this.immediates, step.target));
      case 'cancel_timer': return clearTimeout(countingBack(this.timers, step.target));
      case 'timeout':
      case 'interval':
      case 'sleep':
      case 'refresh': return this.playTimer(step);
      case 'yield': return this.observe(step, timers.setImmediate());
      case 'resolved': return this.keep(Promise.resolve(step.id));
      case 'rejected': return this.keep(Promise.reject(errorOf(step)));
      case 'deferred': return this.keep(new Promise((resolve, reject) => this.resolvers.push({resolve, reject})));
      case 'resolve': return resolver?.resolve(step.id);
      case 'reject': return resolver?.reject(errorOf(step));
      case 'resolve_with': return resolver?.resolve(this.promise(step.other));
      case 'mark_handled': return source.catch(() => {});
      case 'then': return this.keep(source.then(handler));
      case 'then_both': return this.keep(source.then(handler, handler));
      case 'catch_error': return this.keep(source.catch(handler));
      case 'finally': return this.keep(source.finally(handler));
      case 'then_async': return this.keep(source.then((value) => this.enterAsync(step, value)));
      case 'async': return this.keep(this.enterAsync(step));
      case 'run_in_context': return this.keep(contexts[step.other % 2].run(step.id, () => this.enterAsync(step)));
      case 'all': return this.observe(step, Promise.all(inputs));
      case 'all_settled': return this.observe(step, Promise.allSettled(inputs));
      case 'race': return this.observe(step, Promise.race(inputs));
      case 'any': return this.observe(step, Promise.any(inputs));
      default: throw new RangeError(`cannot play "${step.op}" here`);
    }
  }
}

// A process has only one top level, which goes to its first program. The others start in a lone immediate, which is
// followed by the same phases: timers, poll, check.
const starters = {
  main: (begin) => setImmediate(begin),
  module: (begin) => setImmediate(() => queueMicrotask(begin)),
  io: (begin) => fs.readFile(__filename, begin),
};

const programs = JSON.parse(fs.readFileSync(0, 'utf8'));
const players = [];

function playNext() {
  const program = programs[players.length];
  if (!program) return fs.writeFileSync(1, players.map((player) => `${player.trace}\n`).join(''));
  const player = new Player();
  const atTopLevel = players.push(player) === 1 && program.start !== 'io';
  process.once('beforeExit', playNext);
  return atTopLevel ? player.begin(program) : starters[program.start](() => player.begin(program));
}

process.on('unhandledRejection', (error) => players.at(-1).log(`unhandled:${textOf(error)}`));
process.on('rejectionHandled', () => {});
playNext();
