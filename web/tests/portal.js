/**
 * A student and a lecturer use the portal in Chromium. tests/portal/test_portal_pages.py starts the
 * server and runs: node portal.js LINK NAME PASSWORD CHROMIUM FOLDER_FOR_SCREENSHOTS
 */
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { chromium } from "playwright-core";

const [link, name, password, executablePath, folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const complaints = [];

async function newPage(address, colorScheme) {
  const page = await browser.newPage({ colorScheme, viewport: { width: 1280, height: 860 } });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !/status of 4\d\d/.test(message.text()))
      complaints.push(message.text());
  });
  page.on("dialog", (dialog) => dialog.accept(dialog.type() === "prompt" ? "word.h" : undefined));
  await page.goto(address);
  return page;
}

let page = await newPage(link.split("?")[0], "light");
const press = (text) => page.getByRole("button", { name: text, exact: true }).click();
const follow = (text) => page.getByRole("link", { name: text }).click();
const see = (text) => page.getByText(text).first().waitFor();
const shoot = (title) => page.screenshot({ path: `${folder}/${title}.png`, fullPage: true });
const column = (n) => page.locator(`.results td:nth-child(${n})`).allTextContents();

async function write(code) {
  await page.getByLabel("Code").focus();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(code);
}

async function download(action) {
  const [file] = await Promise.all([page.waitForEvent("download"), action()]);
  return readFile(await file.path(), "utf8");
}

// Logging in, from the keyboard alone.
await page.getByLabel("User name").waitFor();
await page.keyboard.type(name);
await page.keyboard.press("Tab");
await page.keyboard.type("wrong\n");
await see("The user name or the password is wrong.");
await shoot("login");
await page.keyboard.press("Control+a");
await page.keyboard.type(`${password}\n`);
await see("is_prime");
assert.equal(await page.getByRole("link", { name: "Class" }).count(), 0);
assert.ok(await page.locator(".cm-line span").count(), "the code is highlighted");
await shoot("editor");

// A compile error leads to its line, and the editor does not trap the keyboard.
await write('#include <stdio.h>\n#include "word.h"\nint main() { puts(WORD); }');
await page.keyboard.press("Control+Enter");
await see("It did not compile.");
await press("main.c:2");
assert.equal(await page.locator(".cm-activeLine").textContent(), '#include "word.h"');
await shoot("compile-error");
await page.keyboard.press("Escape");
await page.keyboard.press("Tab");
assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Compiler options");

// A second file mends it. Its output and its title are markup, which stays text.
const markup = "<img src=x onerror=alert(1)>";
await press("New file");
await write(`#define WORD "${markup}"`);
await page.getByLabel("Title").fill(markup);
await page.keyboard.press("Control+s");
await see("Saved as");
await press("Run and measure");
await see("Mean power");
assert.equal(await page.getByLabel("Output").textContent(), `${markup}\n`);
assert.equal(await page.locator("img").count(), 0);
await page.reload();
await press("word.h");

// A pair of lessons, compared.
for (const lesson of ["Waiting: spinning", "Waiting: sleeping"]) {
  await press("Lessons");
  await shoot("lessons");
  await press(lesson);
  await page.getByLabel("Runs").fill("2");
  await press("Run and measure");
  await page.getByRole("heading", { name: `${lesson} done` }).waitFor();
}
await see("Compare with #3");
await shoot("result");
assert.match(await download(() => follow("Power (CSV)")), /power_w/);
assert.match(await download(() => follow("Report (HTML)")), /Waiting: sleeping/);
assert.equal(JSON.parse(await download(() => press("Summary (JSON)"))).runs.length, 2);
await follow("Compare with #3");
await see("Side by side");
await shoot("comparison");

// Live output and power, a place in the queue, and cancelling.
await follow("Editor");
await press("Open");
await press(markup);
await press("word.h");
await page.getByLabel("Language").selectOption("shell");
await write("echo so far; sleep 100");
await press("Run and measure");
await see("Power now");
assert.equal(await page.getByLabel("Output").textContent(), "so far\n");
await shoot("live");
await press("Run and measure");
await see("Next in the queue");
await press("Cancel");
await see("It was cancelled.");
await follow("History");
await follow("#5 ");
await press("Cancel");
await see("It was cancelled.");
await shoot("submission");

await follow("History");
await page.getByLabel("Choose #2").check();
await page.getByLabel("Choose #4").check();
await shoot("history");
await press("Compare");
await see("Side by side");
assert.equal(await page.locator("img").count(), 0);
await press("Log out");
await page.getByLabel("User name").waitFor();

// The owner comes in by the link, and sorts and exports the class.
page = await newPage(link, "dark");
await follow("Class");
assert.ok(!page.url().includes("token"));
await page.getByLabel("Show").selectOption("all");
await see("#1 ");
await press("Time");
assert.match((await column(3))[0], /^#2 /);
await press("Time");
assert.match((await column(3))[0], /^#[34] /);
await shoot("class");
assert.match(await download(() => follow("Export (CSV)")), /Waiting: spinning/);
await page.setViewportSize({ width: 400, height: 800 });
await follow("Editor");
await see("is_prime");
assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
await shoot("narrow");

await browser.close();
assert.deepEqual(complaints, []);
