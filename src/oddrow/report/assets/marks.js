// The verdicts given on this page, by row number. They are kept in the browser where it allows.

class Marks {
  constructor(key, whenRefused) {
    this.key = `oddrow:${key}`;
    this.whenRefused = whenRefused;
    this.verdicts = {};
    this.load();
  }

  attempt(action) {
    if (this.refused) return;
    try {
      action();
    } catch {
      this.refused = true;
      this.whenRefused();
    }
  }

  load() {
    this.attempt(() => (this.verdicts = JSON.parse(localStorage.getItem(this.key)) ?? {}));
  }

  of(row) {
    return this.verdicts[row] ?? "";
  }

  set(row, verdict) {
    this.load(); // another tab may have added some
    this.verdicts[row] = verdict || undefined;
    this.attempt(() => localStorage.setItem(this.key, JSON.stringify(this.verdicts)));
  }
}

function saveFile(name, parts) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "text/csv;charset=utf-8" }));
  link.download = name;
  link.click();
}
