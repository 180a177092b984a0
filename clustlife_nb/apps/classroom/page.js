// Looks up and draws. Every picture, verdict and line of working was computed by page.py.

const packed = Uint8Array.from(atob(find("#lessons").textContent), (c) => c.charCodeAt(0))
const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))
const lessons = await new Response(stream).json()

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
  const cases = Object.entries(lesson.cases).map(([name, values]) =>
    button(name, () => {
      values.forEach((value, k) => controls[k].set(value))
      show()
    }),
  )
  find(".controls", section).append(...controls.map((each) => each.label))
  find(".controls .buttons", section).append(...cases)
  cases[0].click()

  function show() {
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
  show(Object.keys(stops)[0])

  function show(name) {
    const [picture, heading, text, findings] = lookUp(stops[name])
    press(find("#stops"), name)
    draw(find("svg", section), picture)
    find("h2", section).textContent = heading
    find("p", section).textContent = text
    write(find(".findings", section), findings)
  }
}

function quiz(section, { answers, questions }) {
  let [asked, answered, right, isOpen] = [0, 0, 0, true]
  const choices = answers.map((name, k) => button(name, () => mark(k)))
  const question = () => lookUp(questions[asked % questions.length])
  find(".choices", section).append(...choices)
  find("#next").onclick = () => {
    asked += 1
    pose()
    find("h2", section).focus()
  }
  pose()

  function pose() {
    const [picture, , prompt] = question()
    isOpen = true
    draw(find("svg", section), picture)
    find("h2", section).textContent = prompt
    find("#verdict").textContent = ""
    write(find(".findings", section), [])
    for (const choice of choices) choice.className = ""
  }

  function mark(chosen) {
    if (!isOpen) return
    const [, picture, , answer, markings] = question()
    const [verdict, findings] = markings[chosen]
    isOpen = false
    answered += 1
    right += answers[chosen] === answer
    choices[chosen].className = "wrong"
    choices[answers.indexOf(answer)].className = "right"
    draw(find("svg", section), picture)
    find("#score").textContent = `Score: ${right} of ${answered}`
    find("#verdict").textContent = verdict
    write(find(".findings", section), findings)
    find("#next").focus()
  }
}

function open(name) {
  press(find("nav"), name)
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name
}

sliders(find("#figure7"), lessons.figure7)
sliders(find("#figure8"), lessons.figure8)
tour(find("#tour"), lessons.tour)
quiz(find("#quiz"), lessons.quiz)
for (const each of find("nav").children) each.onclick = () => open(each.value)
open("figure7")
find("#waiting").remove()
