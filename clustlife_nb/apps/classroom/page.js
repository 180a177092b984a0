// Looks up and draws. Every picture, verdict and line of working was computed by page.py.

const packed = Uint8Array.from(atob(find("#lessons").textContent), (c) => c.charCodeAt(0))
const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))
const lessons = await new Response(stream).json()

// What the student has done in this tab, which a reload brings back.
const progress = { lesson: "figure7", quiz: { asked: 0, answered: 0, right: 0, chosen: null } }
try {
  Object.assign(progress, JSON.parse(sessionStorage.getItem(location.pathname)))
  onpagehide = () => sessionStorage.setItem(location.pathname, JSON.stringify(progress))
} catch {} // A browser may forbid storage. The lessons work without it.

function find(selector, within = document) {
  return within.querySelector(selector)
}

/** The value at a place in the pool, where a list holds the places of its parts. */
function lookUp(place) {
  const value = lessons.pool[place]
  return Array.isArray(value) ? value.map(lookUp) : value
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

function draw(svg, elements) {
  svg.innerHTML = elements.join("\n")
  svg.setAttribute("aria-label", svg.textContent.trim().replace(/\s+/g, " "))
}

function write(place, findings) {
  const line = ([holds, text]) => element("div", { className: holds ? "holds" : "fails" }, text)
  const block = ([title, conditions, verdict]) => {
    const parts = [element("b", {}, title), ...conditions.map(line), element("i", {}, verdict)]
    return element("div", { className: "finding" }, ...parts)
  }
  place.replaceChildren(...findings.map(block))
}

function button(name, onclick) {
  return element("button", { value: name, onclick }, name)
}

function press(group, value) {
  for (const each of group.children) each.setAttribute("aria-pressed", each.value === value)
}

function control(name, values, oninput) {
  const isSwitch = typeof values[0] === "boolean"
  const kind = isSwitch ? { type: "checkbox" } : { type: "range", min: 0, max: values.length - 1 }
  const [input, output] = [element("input", { ...kind, oninput }), element("span")]
  input.setAttribute("aria-label", name)
  return {
    values,
    label: element("label", {}, name, input, output),
    set: (value) => Object.assign(input, { value: values.indexOf(value), checked: value === true }),
    read() {
      if (isSwitch) return Number(input.checked)
      input.setAttribute("aria-valuetext", (output.textContent = values[input.value]))
      return Number(input.value)
    },
  }
}

function sliders(section, lesson) {
  section.append(find("#sliders").content.cloneNode(true))
  const controls = Object.entries(lesson.controls).map((each) => control(...each, show))
  const cases = Object.entries(lesson.cases).map(([name, values]) => button(name, () => set(values)))
  find(".controls", section).append(...controls.map((each) => each.label))
  find(".controls .buttons", section).append(...cases)
  set(progress[section.id] ?? Object.values(lesson.cases)[0])

  function set(values) {
    values.forEach((value, k) => controls[k].set(value))
    show()
  }

  function show() {
    progress[section.id] = controls.map((each) => each.values[each.read()])
    const state = controls.reduce((place, each) => place * each.values.length + each.read(), 0)
    const [[picture, deciding, relations], identity] = lookUp(lesson.states[state])
    const map = lookUp(lesson.maps[state % lesson.maps.length])
    const cursor = lookUp(lesson.cursors[Math.floor(state / lesson.maps.length)])
    draw(find(".scene", section), picture)
    draw(find(".map", section), [...map, cursor])
    write(find(".deciding", section), [...identity.slice(0, 1), ...deciding])
    write(find(".identity", section), identity)
    write(find(".relations", section), relations)
  }
}

function tour(section, stops) {
  find("#stops").append(...Object.keys(stops).map((name) => button(name, () => show(name))))
  show(progress.stop ?? Object.keys(stops)[0])

  function show(name) {
    const [picture, heading, text, findings] = lookUp(stops[name])
    progress.stop = name
    press(find("#stops"), name)
    draw(find("svg", section), picture)
    find("h2", section).textContent = heading
    find("p", section).textContent = text
    write(find(".findings", section), findings)
  }
}

function quiz(section, { answers, questions }) {
  const choices = answers.map((name, k) => button(name, () => mark(k)))
  const state = progress.quiz
  const question = () => lookUp(questions[state.asked % questions.length])
  find(".choices", section).append(...choices)
  find("#next").onclick = () => {
    Object.assign(state, { asked: state.asked + 1, chosen: null })
    show()
    find("h2", section).focus()
  }
  show()

  function mark(chosen) {
    if (state.chosen !== null) return
    const [, , , answer] = question()
    state.chosen = chosen
    state.answered += 1
    state.right += answers[chosen] === answer
    show()
    find("#next").focus({ preventScroll: true })
    // On a phone the reasons lie below the fold.
    find("#verdict").parentElement.scrollIntoView({ block: "nearest" })
  }

  function show() {
    const [posed, solved, prompt, answer, markings] = question()
    const isOpen = state.chosen === null
    const [verdict, findings] = isOpen ? ["", []] : markings[state.chosen]
    for (const choice of choices) choice.className = ""
    if (!isOpen) {
      choices[state.chosen].className = "wrong"
      choices[answers.indexOf(answer)].className = "right"
    }
    draw(find("svg", section), isOpen ? posed : solved)
    find("h2", section).textContent = prompt
    find("#score").textContent = state.answered ? `Score: ${state.right} of ${state.answered}` : ""
    find("#verdict").textContent = verdict
    write(find(".findings", section), findings)
  }
}

function open(name) {
  progress.lesson = name
  press(find("nav"), name)
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name
}

sliders(find("#figure7"), lessons.figure7)
sliders(find("#figure8"), lessons.figure8)
tour(find("#tour"), lessons.tour)
quiz(find("#quiz"), lessons.quiz)
for (const each of find("nav").children) each.onclick = () => open(each.value)
open(progress.lesson)
find("#waiting").remove()
