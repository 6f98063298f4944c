"""Answer for a name that is no tool, row or package, but a skill, a provider or a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import Message, listing, msg
from dshconf.base.remedies import ADD_LIVE
from dshconf.explain.why.answer import Answer, SubjectKind, WhyStep, all_steps
from dshconf.explain.why.model_choice import model_choice
from dshconf.home.skills import NAME
from dshconf.mount import models, other_clients_skills
from dshconf.mount.models import Provider
from dshconf.mount.other_clients_skills import strays
from dshconf.mount.registrants import registrants
from dshconf.mount.row_names import named
from dshconf.mount.skills import FoundSkill, hides_skills, readers, skills
from dshconf.mount.state import Mount, Mounted, unless
from dshconf.runtime import roles

AboutRow = Callable[[Mounted], Answer]
AboutTool = Callable[[str], Answer]


class OtherNames:
    """`about_row` and `about_tool` answer for the row and the tool that such a thing rests on."""

    def __init__(
        self, mount: Mount, subject: str, preset: str | None, about_row: AboutRow, about_tool: AboutTool
    ) -> None:
        self.mount, self.subject, self.preset = mount, subject, preset
        self.about_row, self.about_tool = about_row, about_tool
        self.providers = models.providers(mount)
        own = readers(mount, preset)
        anywhere = [mounted for mounted in mount.rows.values() if mounted.row.name == roles.SKILL_FOLDERS]
        self.readers = [mounted for mounted in own if mounted.may_run] or own or anywhere
        self.skills = list(skills(mount, self.readers))

    @property
    def known(self) -> Iterator[str]:
        yield from (found.skill.name for found in self.skills)
        yield from (name for provider in self.providers.values() for name in (provider.name, *provider.models))

    def answer(self) -> Answer | None:
        if found := [each for each in self.skills if self.subject in each.skill.names]:
            return self._skill(min(found, key=lambda each: (bool(each.finding), each.skill.name != self.subject)))
        if provider := self.providers.get(self.subject):
            answer: Answer | None = self._provider("provider", provider, None)
        else:
            answer = self._model() or self._seen_in_a_boot() or self._unregistered()
        if answer and answer.kind in ("model", "provider"):
            return replace(answer, choice=model_choice(self.mount, answer.kind, self.subject))
        return answer or self._outranked_model() or self._of_other_client()

    def undecided(self) -> Answer | None:
        """Answer for a name of which nothing is known, if a row may have skills or providers that only a boot shows."""
        if not NAME.fullmatch(self.subject):
            return None
        rows = [m for kind in ("skill", models.KIND) for m in registrants(self.mount, kind).likely]
        in_session = (mounted for mounted in self.mount.rows.values() if mounted.row.preset in (None, self.preset))
        rows += [mounted for mounted in in_session if mounted.may_run and hides_skills(mounted)]
        if self.mount.boot:
            doubt = next((mounted.not_judged for mounted in rows if mounted.not_judged), None)
            return self._bare("tool", None, "bundle", doubt.finding("note")) if doubt else None
        if not rows:
            return None
        names = listing(named(mounted.row) for mounted in dict.fromkeys(rows))
        message = msg(
            '"{name}" is not known, but only a boot can list the skills and providers of {rows}',
            name=self.subject,
            rows=names,
        )
        return self._bare("tool", None, "bundle", Finding("undecided", "note", message, ADD_LIVE))

    def _bare(self, kind: SubjectKind, available: bool | None, step: str, cause: Finding) -> Answer:
        steps = all_steps([WhyStep(step, "unknown" if available is None else "failed", cause.message, cause.location)])
        return Answer(self.subject, kind, self.preset, available, steps, cause)

    def _on_top(self, kind: SubjectKind, base: Answer, step: WhyStep, cause: Finding | None = None) -> Answer:
        """Add a step to the answer about what it rests on. The fault of the thing itself comes first."""
        base = replace(base, subject=self.subject, kind=kind)
        if cause:
            return replace(base, available=False, steps=all_steps([*base.steps, step]), cause=cause)
        return replace(base, steps=all_steps([*base.steps, step])) if base.available else base

    def _skill(self, found: FoundSkill) -> Answer:
        skill, base, cause = found.skill, self.about_tool(roles.SKILL_TOOL), found.finding
        base = self.about_row(found.reader) if base.available else base
        if cause and skill.is_past_limit:
            return self._bare("skill", None, "conditions", cause)
        if not cause and skill.name != self.subject:
            message = msg('this skill is called "{name}", whatever its folder or file is called', name=skill.name)
            hint = msg("use that name, or change it here")
            cause = Finding("dropped-skill", "warning", message, hint, skill.location)
        elif not cause and skill.hidden_at:
            message = msg(
                'the skill "{name}" is kept from the model by its `disable-model-invocation`', name=skill.name
            )
            hint = msg("call it yourself with /{name}, or remove that line", name=skill.name)
            cause = Finding("switched-off", "warning", message, hint, skill.location.at(skill.hidden_at))
        if cause:
            name = "name" if found.winner or not (skill.fault or skill.hidden_at) else "conditions"
            return self._on_top("skill", base, WhyStep(name, "failed", cause.message, cause.location), cause)
        sound = WhyStep("conditions", "passed", msg("its front matter is sound"), skill.location)
        base = self._on_top("skill", base, sound)
        answer = self._on_top("skill", base, WhyStep("name", "passed", msg("no other skill takes its name")))
        return replace(answer, origin=skill.location)

    def _of_other_client(self) -> Answer | None:
        """Answer for a skill that only another agent has."""
        if not NAME.fullmatch(self.subject.lower().replace("_", "-")):
            return None
        found = strays(self.mount, self.readers, ())
        by_folder = [stray for stray in found if stray.folder.name == self.subject]
        by_name = (stray for stray in found if stray.read(self.mount).name == self.subject)
        if not (stray := next(chain(by_folder, by_name), None)):
            return None
        skill = stray.read(self.mount)
        message = msg(
            'the skill "{name}" is in {folder}, a folder of another agent that dsh does not read',
            name=skill.name,
            folder=str(stray.folder.parent),
        )
        related = []
        if skill.fault and not skill.is_past_limit:
            fault = msg("dsh would also drop it as it is, since {cause}", cause=skill.fault)
            related.append(Related(skill.location, fault))
        cause = Finding(other_clients_skills.RULE, "warning", message, stray.hint, skill.location, tuple(related))
        if self.undecided():
            message = unless(message, msg("a plugin or an expression adds it, which only a boot can tell"))
            return self._bare("skill", None, "row", replace(cause, severity="note", message=message))
        return self._bare("skill", False, "row", cause)

    def _outranked_model(self) -> Answer | None:
        """Answer for a model that no provider lists, and that a line chooses in vain."""
        choice = model_choice(self.mount, "model", self.subject)
        if not (choice and choice.outranked):
            return None
        message = msg('this line chooses the model "{model}", and another outranks it', model=self.subject)
        related = (Related(choice.location, msg("this one holds")),)
        cause = Finding("overridden-patch", "warning", message, msg("change that one"), choice.outranked, related)
        return replace(self._bare("model", False, "name", cause), choice=choice._replace(outranked=None))

    def _provider(self, kind: SubjectKind, provider: Provider, model: str | None) -> Answer:
        base, adapter = self.about_row(provider.adapter), provider.adapter
        usable = (name for name in provider.models if not any(provider.faults(name)))
        stop = next(provider.faults(model), None) if model or not any(usable) else None
        if model and not stop and provider.definition and model not in provider.models:
            stop = models.unknown_model(provider, model, adapter, *provider.key)
        if stop:
            failed = WhyStep("conditions", "failed", stop.message, stop.location)
            return self._on_top(kind, base, failed, stop.finding())
        place = adapter.origin_of(*provider.key) if provider.is_defined else adapter.row.origin
        if provider.is_defined and not provider.definition and base.available:
            message = msg('only a boot can tell the models of provider "{provider}"', provider=provider.name)
            return self._bare(kind, None, "conditions", Finding("undecided", "note", message, ADD_LIVE, place))
        if not model:
            listed = msg("its models are {models}", models=listing(provider.models, limit=5))
        elif model in provider.models:
            listed = msg('provider "{provider}" lists it', provider=provider.name)
        else:
            listed = msg('provider "{provider}" does not list it, and leaves it to the server', provider=provider.name)
        base = self._on_top(kind, base, WhyStep("conditions", "passed", self._about_key(provider), place))
        return replace(self._on_top(kind, base, WhyStep("name", "passed", listed)), origin=place)

    def _about_key(self, provider: Provider) -> Message:
        variable = provider.key_variable
        if variable is None:
            return msg("whether it has a key or a sign-in was not judged")
        if models.has_value(self.mount, variable):
            return msg("{variable} has a value, which was not tried", variable=variable)
        return msg(
            "{variable} is not set here, and this profile finds no stored key; dsh needs it where it runs",
            variable=variable,
        )

    def _model(self) -> Answer | None:
        route, (head, _, tail) = models.chosen_route(self.mount), self.subject.partition("/")
        offers = [(each, self.subject) for each in self.providers.values() if self.subject in each.models]
        if route and route.model == self.subject:
            if (stop := models.route_fault(self.mount)) and not stop.proviso:
                return self._bare("model", False, "conditions", stop.finding())
            offers[:0] = [(each, self.subject) for each in self.providers.values() if each.name == route.provider]
            if route.provider not in self.providers and (of_plugin := self._model_of_plugin(route)):
                return of_plugin
        if not offers and tail and head in self.providers:
            offers = [(self.providers[head], tail)]
        answers = [self._provider("model", provider, model) for provider, model in offers]
        return next((answer for answer in answers if answer.available), answers[0] if answers else None)

    def _model_of_plugin(self, route: models.Route) -> Answer | None:
        """Answer for the chosen model, if its provider is none of dsh's own."""
        if not isinstance(route.provider, str):
            return None
        message = msg(
            'only the plugin of provider "{provider}" can tell whether it has this model', provider=route.provider
        )
        cause = Finding("undecided", "note", message, location=route.chooser.origin_of("model"))
        return self._bare("model", None, "name", cause)

    def _seen_in_a_boot(self) -> Answer | None:
        """Answer for a skill or a provider that a plugin registered."""
        seen = self.mount.observation
        preset = seen.preset(self.preset) if seen and self.preset else None
        surface = preset.tools if preset else seen and seen.host
        step = WhyStep("name", "passed", msg("a plugin registered it in a real boot"))
        if surface and self.subject in surface.skills:
            return replace(self._on_top("skill", self.about_tool(roles.SKILL_TOOL), step), row=None)
        if seen and self.subject in seen.model_providers:
            return Answer(self.subject, "provider", self.preset, True, all_steps([step]), None)
        return None

    def _unregistered(self) -> Answer | None:
        """Answer for a provider that is chosen or built in, and that no row registers."""
        route = models.chosen_route(self.mount)
        is_chosen = route is not None and route.provider == self.subject
        others = registrants(self.mount, models.KIND, self.subject)
        is_open = any(mounted.not_judged or not self.mount.boot for mounted in others.likely)
        if is_open or not (is_chosen or self.mount.inputs.builtin_models.of(self.subject)):
            return None
        hint = models.unknown_provider_hint(self.subject, self.providers, self.mount)[0]
        place = route.chooser.origin_of("provider") if route and is_chosen else None
        message = msg('no row registers the model provider "{name}"', name=self.subject)
        if any(mounted.not_judged or not self.mount.boot for mounted in others.unlikely):
            cause = Finding("undecided", "note", unless(message, others.proviso), ADD_LIVE)
            return self._bare("provider", None, "row", cause)
        cause = Finding(models.ROUTE_RULE, "warning", message, hint, place, tuple(others.related))
        return self._bare("provider", False, "row", cause)
