"""Opens the HTML report in a real browser, and acts on it as its user does."""
import math
import re
import shutil

from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

AXIS, GUTTER, PHONE = 24, 112, 390
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync",
           "--disable-default-apps", "--disable-domain-reliability", "--no-first-run",
           "--no-pings", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
FIREFOX_SETTINGS = {"network.dns.disabled": True, "network.proxy.type": 0,
                    "general.smoothScroll": False, "dom.w3c_touch_events.enabled": 1}


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ["--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                     "--disable-smooth-scrolling", "--window-size=1280,1000", *OFFLINE]:
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    return webdriver.Chrome(service=service, options=options)


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for argument in "--headless", "--width=1280", "--height=1000":
        options.add_argument(argument)
    for name, value in FIREFOX_SETTINGS.items():
        options.set_preference(name, value)
    service = webdriver.firefox.service.Service(shutil.which("geckodriver"), log_path="/dev/null")
    return webdriver.Firefox(service=service, options=options)


BROWSERS = {"chromium": start_chromium, "firefox": start_firefox}


class Page:
    def __init__(self, browser, box):
        self.browser, self.box, self.file = browser, box, box.folder / "report.html"

    def open(self, *options, trace="trace", width=None):
        """No desktop browser has windows as narrow as a phone, so a frame stands in for one."""
        result = self.box.run(self.box.launcher.with_name("lo2s-report"), "--format=html",
                              "-o", self.file, *options, trace)
        assert result.status == 0, result.stderr
        host = self.box.folder / "phone.html"
        host.write_text(f'<!DOCTYPE html><body style="margin: 0"><iframe src="{self.file.name}" '
                        f'style="width: {width}px; height: 780px; border: 0"></iframe>')
        # Where an earlier test left it, the mouse would open and close tooltips.
        self.mouse(0, 0).perform()
        self.browser.get((host if width else self.file).as_uri())
        if width:
            self.browser.switch_to.frame(0)
        # Only Chromium has a log. The last step of the page's script sets this property.
        assert self.run("""window.errors = []; onerror = (text) => { errors.push(text); };
            return document.documentElement.style.getPropertyValue('--nav-height')""")
        self.settle()
        return self

    def errors(self):
        logged = self.browser.get_log("browser") if self.browser.name != "firefox" else []
        return logged + self.run("return window.errors || []")

    def run(self, script, *arguments):
        names = "const { report, timeline, groups, colourFor } = window.pageState?.() ?? {};"
        return self.browser.execute_script(names + script, *arguments)

    def settle(self):
        """Waits for what the browser does between two frames."""
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0])))")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def tip(self):
        return self.texts("#tip:not([hidden]) > *")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        return self.browser.switch_to.active_element

    def rectangle(self, element):
        """In the viewport."""
        element = self.find(element) if isinstance(element, str) else element
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", element)

    def bring_into_view(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        self.settle()
        return self.rectangle(selector)

    def middle(self, selector):
        box = self.rectangle(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def mouse(self, x, y):
        """Moves it there. Chain further actions, and perform them."""
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(math.ceil(x), round(y))
        return actions

    def touch(self, *paths):
        """Each finger comes down on the first point of its path, and leaves from the last."""
        actions = ActionBuilder(self.browser, mouse=PointerInput("touch", "finger0"))
        for number in range(1, len(paths)):
            actions.add_pointer_input("touch", f"finger{number}")
        for finger, path in zip(actions.pointer_inputs, paths):
            for step, (x, y) in enumerate(path):
                finger.create_pointer_move(duration=30, x=round(x), y=round(y), origin="viewport")
                if not step:
                    finger.create_pointer_down(button=0)
            finger.create_pointer_up(0)
        actions.perform()
        self.settle()

    def visible_time(self):
        return tuple(map(float, re.match(r"(\S+) to (\S+)", self.texts("#range")[0]).groups()))

    def picture(self):
        return self.run("return document.querySelector('canvas').toDataURL()")

    def rows(self):
        """Those of the timeline, each with the y of its middle on the canvas."""
        return self.run(f"""return timeline.view.rows.map(({{ layer, title, top, height }}) => (
            {{ layer, title, y: {AXIS} + top + Math.floor(height / 2) - timeline.view.scroll }}
        ))""")

    def row(self, layer):
        return next(row["y"] for row in self.rows() if row["layer"] == layer)

    def pixels(self, y):
        """The colours of one line of the timeline, without its gutter."""
        values = self.run(f"""const canvas = document.querySelector('canvas');
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            copy.drawImage(canvas, 0, 0);
            return [...copy.getImageData({GUTTER}, {y}, canvas.width - {GUTTER}, 1).data]""")
        return list(zip(*[iter(values)] * 4))

    def colour(self, name):
        """Of the style sheet, as in pixels()."""
        text = self.run("return getComputedStyle(document.body).getPropertyValue(arguments[0])",
                        f"--{name}").strip()
        return (*bytes.fromhex(text[1:]), 255)

    def painted_texts(self):
        """What the timeline writes when it is painted again, each with its y."""
        return self.run("""const written = [], { prototype } = CanvasRenderingContext2D;
            const { fillText } = prototype;
            prototype.fillText = (text, x, y) => written.push([text, y]);
            timeline.paint();
            prototype.fillText = fillText;
            timeline.paint();
            return written""")

    def captions(self, layer):
        return [text for text, y in self.painted_texts() if abs(y - self.row(layer)) < 3][1:]
