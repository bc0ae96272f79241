//! Having a hook draw both sides' memory.

use super::CheckedCall;
use crate::report::{Difference, Grid, HookFailure, Picture};
use crate::task::run_at_once;
use crate::view::View;

impl CheckedCall {
    /// Draws the call's pictures, if the hook has any. Code that cannot draw what both sides agree on has failed.
    #[cold]
    pub(super) fn draw(&mut self) {
        let original = self.draw_side(false);
        let hook = match self.findings.has_differences() {
            true => self.draw_side(true),
            false => original.clone(),
        };
        if let (Err(failure), false) = (&hook, self.findings.has_differences()) {
            self.findings
                .note(|_| Difference::HookFailed(failure.clone()));
        }
        self.findings.pictures = paired(original.unwrap_or_default(), hook.unwrap_or_default());
    }

    fn draw_side(&self, is_hooks: bool) -> Result<Vec<Grid>, HookFailure> {
        let Some(draw) = &self.hook.hook.draw else {
            return Ok(Vec::new());
        };
        let view = View::new(&self.host, &self.host.whole_scope, None);
        let first = self
            .task
            .view
            .arguments
            .borrow()
            .first()
            .copied()
            .unwrap_or(0);
        let swap = || is_hooks.then(|| view.swap_shadows(&self.task.view));
        swap();
        let grids = run_at_once(&view, self.access_budget, |guest| draw(guest, first));
        swap();
        grids
    }
}

fn paired(original: Vec<Grid>, hook: Vec<Grid>) -> Vec<Picture> {
    let picture = |grid: &Grid| Picture {
        title: grid.title.clone(),
        width: grid.width,
        original: Vec::new(),
        hook: Vec::new(),
    };
    let mut pictures: Vec<_> = (original.into_iter())
        .map(|grid| {
            let empty = picture(&grid);
            Picture {
                original: grid.tiles,
                ..empty
            }
        })
        .collect();
    for grid in hook {
        let is_partner = |known: &Picture| (&known.title, known.width) == (&grid.title, grid.width);
        let index = pictures.iter().position(is_partner).unwrap_or_else(|| {
            pictures.push(picture(&grid));
            pictures.len() - 1
        });
        pictures[index].hook = grid.tiles;
    }
    pictures
}
