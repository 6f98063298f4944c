// Lists what plugins have registered beside their tools: providers and skills.

// The sources of skills in folders, which dshconf reads for itself.
const IN_FOLDERS = ["project-dsh", "project-agents", "user-dsh", "user-agents"];

export function providersOf(root) {
  const web = root.get("web");
  const listed = (kind, providers) => [...(providers ?? [])].map(([id, each]) => [kind, id, isUsable(each)]);
  return {
    modelProviders: (root.get("llm")?.listProviders() ?? []).map(({ id }) => id),
    webProviders: [...listed("search provider", web?.searchProviders), ...listed("fetch provider", web?.fetchProviders)],
  };
}

function isUsable(provider) {
  try {
    return Boolean(provider.available());
  } catch {
    return false;
  }
}

export async function skillsOf(root, scope) {
  const skills = (await root.get("skills")?.list({ cwd: process.cwd(), scope })) ?? [];
  return skills
    .filter(({ source, invocation }) => invocation.modelInvocable && !IN_FOLDERS.includes(source))
    .map(({ name }) => name);
}
