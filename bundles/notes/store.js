// The provider: a `notes` service over a JSON file of the form [{"id": "...", "title": "...", "text": "..."}].
// Any plugin that provides `notes` with the same two methods can take its place.

import { readFile, stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import Schema from '@deepseek-ai/schemastery'

const MAX_FILE_BYTES = 16 * 1024 * 1024
const MAX_ID = 200

export const name = 'notes-store'
export const Config = Schema.object({ file: Schema.string().required() })

export function apply(ctx, config) {
  const file = resolve(config.file)
  ctx.provide('notes', {
    /** The notes that hold every word of the query, in any case. */
    async search(query) {
      const words = query.toLowerCase().split(/\s+/)
      return (await load(file)).filter((note) => {
        const content = `${note.title}\n${note.text}`.toLowerCase()
        return words.every((word) => content.includes(word))
      })
    },
    /** The note of this id, or undefined. */
    async get(id) {
      return (await load(file)).find((note) => note.id === id)
    },
  })
}

// The file is read on each call, so the host can change it while dsh runs.
// The model sees these errors, so they give neither the path nor any of the content.
async function load(file) {
  const unreadable = (error) => fail(`cannot be read (${error.code})`)
  const status = await stat(file).catch(unreadable)
  if (!status.isFile() || status.size > MAX_FILE_BYTES) fail(`is not a file of at most ${MAX_FILE_BYTES} bytes`)
  const notes = parse(await readFile(file).catch(unreadable))
  if (!Array.isArray(notes)) fail('is not a list')
  const ids = new Set()
  for (const [index, note] of notes.entries()) {
    const complete = [note?.id, note?.title, note?.text].every((field) => typeof field === 'string')
    if (!complete) fail(`needs id, title and text as strings in entry ${index + 1}`)
    if (!note.id.trim() || note.id.length > MAX_ID) fail(`needs an id of 1 to ${MAX_ID} characters in entry ${index + 1}`)
    if (ids.has(note.id)) fail(`repeats an id in entry ${index + 1}`)
    ids.add(note.id)
  }
  return notes
}

function parse(bytes) {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes))
  } catch {
    fail('is not valid JSON in UTF-8')
  }
}

function fail(reason) {
  throw new Error(`the notes file ${reason}`)
}
