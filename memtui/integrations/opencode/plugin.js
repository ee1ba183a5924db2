// memtui's plugin for OpenCode 1.x and 2.x. It passes events to `memtui hook opencode`, which decides everything.
// `memtui install opencode` writes this file, and `memtui uninstall opencode` removes it.
import { execFile } from "node:child_process"

const [program, ...words] = COMMAND
const PENDING = "memtui: recall is pending"

// Never throws, and never waits long.
const hook = (event) =>
  new Promise((resolve) => {
    const child = execFile(program, [...words, "hook", "opencode"], { timeout: 10000, windowsHide: true }, (_, out, err) => resolve([out, err]))
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
    .then(([out, err]) => ({ ...JSON.parse(out || "{}").hookSpecificOutput, pending: err.includes(PENDING) }))
    .catch(() => ({}))

const connect = (cwd, session) => {
  const send = async (id, hook_event_name, more) => {
    const { parentID, directory } = (await session(id).catch(() => null)) ?? {}
    return hook({ hook_event_name, session_id: id, cwd: directory ?? cwd, agent_id: parentID, ...more })
  }
  const started = new Map() // asked once a turn, rather than before every model call
  const late = new Map() // the turn's recall, if its model had not picked when the prompt went out
  const lateRecall = async (id) => {
    const turn = late.get(id)
    if (turn?.pending) Object.assign(turn, await send(id, "UserPromptSubmit", { prompt: "" }))
    return turn?.additionalContext
  }
  return {
    send,
    async context(id) {
      if (!started.has(id)) started.set(id, send(id, "SessionStart", { source: "resume" }))
      return [(await started.get(id)).additionalContext, await lateRecall(id)].filter(Boolean).join("\n")
    },
    async prompt(id, prompt) {
      started.delete(id)
      late.delete(id)
      const { additionalContext, pending } = await send(id, "UserPromptSubmit", { prompt })
      if (pending) late.set(id, { pending })
      return additionalContext
    },
    async compacted(id) {
      await started.set(id, send(id, "SessionStart", { source: "compact" })).get(id)
    },
    async refusal(id, tool_name) {
      return tool_name.startsWith("memtui_") && (await send(id, "PreToolUse", { tool_name })).permissionDecisionReason
    },
  }
}

export default {
  id: "memtui",

  // 1.x
  async server({ client, directory }) {
    const memtui = connect(directory, async (id) => (await client.session.get({ path: { id } })).data)
    return {
      async "experimental.chat.system.transform"({ sessionID }, { system }) {
        const text = sessionID && (await memtui.context(sessionID))
        if (text) system.push(text)
      },
      async "chat.message"({ sessionID }, { message, parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
        const text = typed.length && (await memtui.prompt(sessionID, typed.map((part) => part.text).join("\n")))
        if (text) parts.push({ id: `${parts.at(-1).id}m`, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      },
      async "tool.execute.before"({ sessionID, tool }) {
        const reason = await memtui.refusal(sessionID, tool)
        if (reason) throw new Error(reason)
      },
      async event({ event }) {
        if (event.type === "session.compacted") await memtui.compacted(event.properties.sessionID)
        if (event.type === "session.idle") await memtui.send(event.properties.sessionID, "Stop")
      },
    }
  },

  // 2.x. 1.x calls this too, without ctx.session.
  async setup(ctx) {
    if (!ctx.session?.hook) return
    const memtui = connect(ctx.location.directory, async (sessionID) => ctx.session.get({ sessionID }))
    await ctx.session.hook("context", async ({ sessionID, system }) => {
      const text = await memtui.context(sessionID)
      if (text) system.push({ type: "text", text })
    })
    await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await memtui.prompt(sessionID, prompt.text)
      if (text) await ctx.session.synthetic({ sessionID, text, resume: false }).catch(() => {})
    })
    await ctx.session.hook("compaction", ({ sessionID }) => memtui.compacted(sessionID))
    await ctx.tool.hook("execute.before", async ({ sessionID, tool }) => {
      const reason = await memtui.refusal(sessionID, tool)
      if (reason) throw new Error(reason)
    })
    await ctx.session.hook("experimental.idle", ({ sessionID }) => memtui.send(sessionID, "Stop").then(() => {}))
  },
}
