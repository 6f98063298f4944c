// The consumer: two read-only tools over the `notes` service. It knows nothing of where the notes are kept.
// Finding nothing is an ordinary result. Whatever is thrown reaches the model marked as an error.

import { defineTool } from '@deepseek-ai/dsh-tools'
import Schema from '@deepseek-ai/schemastery'

const MAX_INPUT = 200
const MAX_MATCHES = 20
const MAX_EXCERPT = 200
const PAGE = 8000

export const name = 'notes-tools'
export const inject = ['tools', 'notes']
export const Config = Schema.object({ maxSteps: Schema.number().step(1).min(1).max(100).default(8) })

const output = {
  schema: { type: 'json' },
  render: (_args, value) => [{ type: 'text', text: JSON.stringify(value) }],
}

export function apply(ctx, config) {
  // defineTool checks the arguments' types. Their bounds are checked here.
  ctx.tools.register(defineTool({
    name: 'search_notes',
    description: 'Find the notes that contain every word of a query. Gives their ids, titles and openings, and the total.',
    parameters: {
      query: { type: 'string', required: true, description: `Words to look for, up to ${MAX_INPUT} characters.` },
      limit: { type: 'integer', description: `How many notes to list, from 1 to ${MAX_MATCHES}. The default is 5.` },
    },
    output,
    async execute({ query, limit = 5 }) {
      checkText('query', query)
      checkRange('limit', limit, 1, MAX_MATCHES)
      const found = await ctx.notes.search(query)
      const matches = found.slice(0, limit).map((note) => ({ ...heading(note), excerpt: cut(note.text, MAX_EXCERPT) }))
      return { total: found.length, matches }
    },
  }))

  ctx.tools.register(defineTool({
    name: 'read_note',
    description: 'Read a note by the id that search_notes gave. If the result has nextOffset, the note goes on from there.',
    parameters: {
      id: { type: 'string', required: true, description: 'The id of the note.' },
      offset: { type: 'integer', description: 'Where to start in its text. The default is 0.' },
    },
    output,
    async execute({ id, offset = 0 }) {
      checkText('id', id)
      const note = await ctx.notes.get(id)
      if (!note) return { found: false }
      checkRange('offset', offset, 0, note.text.length)
      const text = cut(note.text.slice(offset), PAGE)
      const end = offset + text.length
      return { found: true, ...heading(note), text, ...(end < note.text.length && { nextOffset: end }) }
    },
  }))

  // A step is one request to the model. Rejecting one ends the turn, with the reason "blocked".
  ctx.on('agent/pre-step', ({ step }, next) => (step > config.maxSteps ? { kind: 'reject' } : next()))
}

const heading = (note) => ({ id: note.id, title: cut(note.title, MAX_EXCERPT) })

// Half of a surrogate pair is not text, so a cut never ends with one.
const cut = (text, length) => (text.length > length ? text.slice(0, length).replace(/[\ud800-\udbff]$/, '') : text)

function checkText(key, value) {
  if (!value.trim() || value.length > MAX_INPUT) throw new Error(`${key} must have 1 to ${MAX_INPUT} characters`)
}

function checkRange(key, value, least, most) {
  if (value < least || value > most) throw new Error(`${key} must be from ${least} to ${most}`)
}
