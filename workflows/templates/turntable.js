// Draws a mesh, or with no faces a cloud, and contact points on a canvas, far faces first, and turns them when dragged.
function turntable(canvas, scene) {
  const pen = canvas.getContext("2d"), all = scene.vertices.concat(scene.contacts);
  const bound = (pick, axis) => all.reduce((best, point) => pick(best, point[axis]), all[0][axis]);
  const centre = [0, 1, 2].map(axis => (bound(Math.min, axis) + bound(Math.max, axis)) / 2);
  const radius = all.reduce((most, point) => Math.max(most, Math.hypot(...point.map((v, i) => v - centre[i]))), 100);
  const scale = 0.48 * canvas.height / radius;
  let yaw = -2.4, pitch = 0.4;

  function project(point) {
    const [x, y, z] = point.map((value, axis) => (value - centre[axis]) * scale);
    const across = x * Math.cos(yaw) - y * Math.sin(yaw), away = x * Math.sin(yaw) + y * Math.cos(yaw);
    const up = z * Math.cos(pitch) + away * Math.sin(pitch);
    return [canvas.width / 2 + across, canvas.height / 2 - up, away * Math.cos(pitch) - z * Math.sin(pitch)];
  }

  function drawFace(corners, colour) {
    const [a, b, c] = corners, u = b.map((v, i) => v - a[i]), w = c.map((v, i) => v - a[i]);
    const normal = [0, 1, 2].map(i => u[(i + 1) % 3] * w[(i + 2) % 3] - u[(i + 2) % 3] * w[(i + 1) % 3]);
    const light = 0.5 + 0.5 * Math.abs(0.3 * normal[0] + 0.4 * normal[1] + 0.87 * normal[2]) / (Math.hypot(...normal) || 1);
    pen.fillStyle = pen.strokeStyle = `rgb(${colour.map(value => value * light)})`;
    pen.beginPath();
    corners.forEach(corner => pen.lineTo(corner[0], corner[1]));
    pen.closePath();
    pen.fill();
    pen.stroke();
  }

  function drawDot(point, size, colour) {
    pen.globalAlpha = point[2] > 0 && scene.faces.length ? 0.35 : 1;
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(point[0], point[1], size, 0, 2 * Math.PI);
    pen.fill();
  }

  function draw() {
    pen.globalAlpha = 1;
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const vertices = scene.vertices.map(project);
    scene.faces
      .map((face, index) => ({ corners: face.map(corner => vertices[corner]), colour: scene.colours[scene.classes[index]] }))
      .map(face => ({ ...face, depth: face.corners[0][2] + face.corners[1][2] + face.corners[2][2] }))
      .sort((first, second) => second.depth - first.depth)
      .forEach(face => drawFace(face.corners, face.colour));
    if (!scene.faces.length) {
      const shade = (point, index) => scene.colours[scene.classes[index]].map(value => value * (0.65 - 0.6 * point[2] / canvas.height));
      vertices
        .map((point, index) => ({ point, colour: `rgb(${shade(point, index)})` }))
        .sort((first, second) => second.point[2] - first.point[2])
        .forEach(dot => drawDot(dot.point, 250 / Math.sqrt(vertices.length), dot.colour));
    }
    scene.contacts.map(project).forEach(point => drawDot(point, 5, "#c4182b"));
    Object.assign(pen, { font: "bold 20px sans-serif", textAlign: "center", textBaseline: "middle" });
    scene.marked.map(project).forEach((point, index) => {
      drawDot(point, 14, "#12305e");
      pen.fillStyle = "#fff";
      pen.fillText(index + 1, point[0], point[1] + 1);
    });
  }

  canvas.style.cssText = "cursor: grab; touch-action: none";
  canvas.onpointermove = event => {
    if (!event.buttons) return;
    yaw += event.movementX / 100;
    pitch = Math.max(-1.5, Math.min(1.5, pitch + event.movementY / 100));
    draw();
  };
  draw();
}
